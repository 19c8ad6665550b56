"""`airhockey replay`, `airhockey report` and `airhockey export`."""

from __future__ import annotations

import json
from argparse import Namespace
from pathlib import Path
from typing import Any

from airhockey_policy.cli.options import Parser, new_output, report, settings_from
from airhockey_policy.common.errors import AirHockeyError
from airhockey_policy.common.files import ReportKind, check_writable, write_atomically
from airhockey_policy.common.settings import Setting
from airhockey_policy.policy.activity import ATTACKER, KEEPER
from airhockey_policy.recording.bag_options import TopicOptions
from airhockey_policy.table.geometry import PERIOD

_LISTED_SHOTS = 20


def register(commands: Parser) -> None:
    replay = commands.command("replay", "Run a bag's inputs through a model, open loop", _replay)
    replay.add_argument(
        "--model", default=KEEPER, help="shipped model, baseline or ONNX file; default: %(default)s"
    )
    replay.add_argument("--attacker", default=ATTACKER, help="for a game; default: %(default)s")
    replay.add_setting("shot", Setting(0, "Show each step of this shot; 0 for all", high=10**7))
    replay.add_argument("--json", action="store_true", help="print the result as one JSON object")
    page = commands.command("report", "Write one HTML page about a bag", _report)
    page.add_output("the page to write; default: %(default)s", Path("report.html"))
    tables = commands.command("export", "Write a bag's shots and ticks as CSV", _export)
    tables.add_output("the folder for shots.csv and ticks.csv")
    for parser in (replay, page, tables):
        parser.add_argument("bag", type=Path, help="a bag's folder, or one of its files")
        parser.add_settings(TopicOptions)


def _replay(options: Namespace) -> None:
    from airhockey_policy.policy.catalogue import load_attacker, load_defender
    from airhockey_policy.recording.recording import Recording
    from airhockey_policy.recording.replay import replay

    recording = Recording(options.bag, settings_from(options, TopicOptions()))
    defender = load_defender(options.model, recording.setup, simulated=False)
    result = replay(recording, defender, options.shot or None, load_attacker(options.attacker))
    if options.json:
        print(json.dumps({"model": options.model, **result}))
        return
    shots = sorted(result["by_shot"], key=lambda shot: -shot["max_target_difference_mm"])
    for shot in shots[:_LISTED_SHOTS]:
        if "trace" in shot:
            print(f"{'t, s':>5}{'puck seen, m':>17}{'recorded target':>17}{options.model:>17}")
        for step in shot.get("trace", ()):
            points = (_point(step[name]) for name in ("puck", "recorded", "replayed"))
            print(f"{step['step'] * PERIOD:5.2f}{''.join(points)}")
        played_by = f", played by {shot['recorded_model']}" if shot["recorded_model"] else ""
        print(f"Shot {shot['shot']}{played_by}: {_difference(shot)}")
    print(f"{options.model} over {result['shots']} shots: {_difference(result)}")
    if (attacks := result["attacks"])["count"]:
        print(f"{options.attacker} over {attacks['count']} attacks: {_difference(attacks)}")
    for note in result["notes"]:
        report(note)


def _point(point: tuple[float, float] | None) -> str:
    return f"{'-':>17}" if point is None else f"{point[0]:10.3f}{point[1]:7.3f}"


def _difference(figures: dict[str, Any]) -> str:
    return (
        f"targets differ by up to {figures['max_target_difference_mm']:.1f} mm, "
        f"{figures['mean_target_difference_mm']:.1f} mm on average"
    )


def _export(options: Namespace) -> None:
    from airhockey_policy.recording.export import FILES, export
    from airhockey_policy.recording.recording import Recording

    folder: Path = options.output
    if folder.suffix.lower() == ".csv" or folder.is_file():
        raise AirHockeyError(f"{folder}: expected a folder, for {' and '.join(FILES[:2])}")
    for name in FILES if folder.is_dir() else ():
        check_writable(folder / name, force=options.force)
    recording = Recording(options.bag, settings_from(options, TopicOptions()))
    counts = export(recording, folder)
    for warning in recording.bag.warnings:
        report(warning)
    print(f"Wrote {counts['shots']} shots and {counts['ticks']} ticks to {folder}")


def _report(options: Namespace) -> None:
    from airhockey_policy.recording.recording import Recording
    from airhockey_policy.tools.report.page import Report

    output: Path = options.output
    if output.suffix.lower() in (".mcap", ".db3", ".yaml", ".bag", ".zstd", ".active"):
        raise AirHockeyError(f"{output}: is named like part of a bag, expected an .html file")
    if output.suffix.lower() in (".csv", ".tsv", ".xls", ".xlsx", ".ods", ".json"):
        raise AirHockeyError(
            f"{output}: a report is HTML. For tables, run `airhockey export BAG --output FOLDER`"
        )
    new_output(options, [options.bag], ReportKind.PAGE)
    result = Report(Recording(options.bag, settings_from(options, TopicOptions())))
    write_atomically(output, result.page().encode(errors="replace"))
    for note in result.notes():
        report(note)
    unsaved = ", ".join(map(str, result.unsaved[:_LISTED_SHOTS]))
    more = " and more" if len(result.unsaved) > _LISTED_SHOTS else ""
    print(f"{result.headline}{f'; not saved: {unsaved}{more}' if unsaved else ''}. Wrote {output}")
