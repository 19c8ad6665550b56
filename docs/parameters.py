"""Print docs/reference/parameters.md from the settings in the code."""

from airhockey_policy.bringup.arguments import MODES
from airhockey_policy.bringup.node_settings import NODES
from airhockey_policy.common.settings import describe

# What a lab sets on the way from the simulation to its own table.
USUAL = (
    *("setup", "driver", "controller", "tracker", "puck_topic", "calibration"),
    *("model", "play", "speed_scale", "record", "viewer", "params_file"),
)
INTRODUCTION = """# Launch arguments and parameters

Made by `python docs/parameters.py > docs/reference/parameters.md`.

## What a lab sets

These are launch arguments, as in `airhockey up robot setup:=lab.yaml`, with `robot`'s defaults.
The table, the robot's mount and its driver's speed limit belong in the [setup file](setup-file.md).
"""
REST = """
## The rest

A node's parameter comes from the first of: a launch argument of the same name, `params_file`, the
setup and its driver, the default. A [parameter file](files.md#parameter-files) cannot undo a
setup that was named. Numbers may be written as `400` or `400.0`. Those marked *live* can be set
while running; the others are refused then.

### Launch arguments

A cell holds the default; a dash means that the mode lacks it.
"""
HEADER = "| Name | Default | Meaning | Values |\n|---|---|---|---|"


def shown(value):
    return f"`{str(value).lower() if isinstance(value, bool) else value}`" if value != "" else ""


def row(name, setting):
    title = f"`{name}`{' *live*' * setting.live}"
    return f"| {title} | {shown(setting.default)} | {setting.help} | {setting.expected} |"


def main():
    print(INTRODUCTION, HEADER, *(row(name, MODES["robot"][name]) for name in USUAL), sep="\n")
    print(REST)
    print(f"| Name | {' | '.join(MODES)} | Meaning | Values |\n{'|---' * (len(MODES) + 3)}|")
    for name, setting in {n: s for mode in MODES.values() for n, s in mode.items()}.items():
        cells = [shown(mode[name].default) if name in mode else "-" for mode in MODES.values()]
        if name not in USUAL or len(set(cells)) > 1:
            print(f"| `{name}` | {' | '.join(cells)} | {setting.help} | {setting.expected} |")
    groups = {}
    for node, settings in NODES.items():
        for name, setting in describe(settings).items():
            groups.setdefault((name, setting), []).append(node)
    for nodes in sorted(dict.fromkeys(map(tuple, groups.values())), key=len):
        print(f"\n### Parameters of {', '.join(nodes)}\n\n{HEADER}")
        for (name, setting), owners in groups.items():
            if tuple(owners) == nodes:
                print(row(name, setting))


if __name__ == "__main__":
    main()
