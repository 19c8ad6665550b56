"""Print docs/parameters.md from the settings in the code."""

from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.node_settings import NODES
from airhockey_policy.common.settings import describe

INTRODUCTION = """# Launch arguments and parameters

Made by `python docs/parameters.py > docs/parameters.md`.

A node's parameter comes from the first of: a launch argument of the same name, `params_file`, the
driver's preset, the default. Numbers may be written as `400` or `400.0`. Those marked *live* can be
set while running; the others are refused then.
"""


def shown(value):
    return f"`{str(value).lower() if isinstance(value, bool) else value}`" if value != "" else ""


def main():
    print(INTRODUCTION)
    print("## Launch arguments\n\nA cell holds the default; a dash means that the mode lacks it.\n")
    print(f"| Name | {' | '.join(MODES)} | Meaning | Values |\n{'|---' * (len(MODES) + 3)}|")
    for name, setting in {n: s for mode in MODES.values() for n, s in mode.items()}.items():
        cells = [shown(mode[name].default) if name in mode else "-" for mode in MODES.values()]
        print(f"| `{name}` | {' | '.join(cells)} | {setting.help} | {setting.expected} |")
    groups = {}
    for node, settings in NODES.items():
        for name, setting in describe(settings).items():
            groups.setdefault((name, setting), []).append(node)
    for nodes in sorted(dict.fromkeys(map(tuple, groups.values())), key=len):
        print(f"\n## Parameters of {', '.join(nodes)}\n")
        print("| Name | Default | Meaning | Values |\n|---|---|---|---|")
        for (name, setting), owners in groups.items():
            if tuple(owners) == nodes:
                title = f"`{name}`{' *live*' * setting.live}"
                print(
                    f"| {title} | {shown(setting.default)} | {setting.help} | {setting.expected} |"
                )


if __name__ == "__main__":
    main()
