"""Start tracker, policy and mallet as `airhockey bench` does, and time each first command."""

import argparse
import os
import tempfile
from pathlib import Path

from airhockey_policy.bringup.wiring import local_discovery
from airhockey_policy.ros.transport import choose_transport
from airhockey_policy.world import CHALLENGE

os.environ.update(local_discovery())
choose_transport()

from airhockey_policy.tools.bench.pipelines import Pipeline, Variant  # noqa: E402
from airhockey_policy.tools.bench.stopwatch import Lab, Probe, probing  # noqa: E402


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=20)
    for number in range(parser.parse_args().starts):
        with tempfile.TemporaryDirectory() as folder, probing() as loop:
            pipeline = Pipeline(f"start_{number}", Variant(), Path(folder), CHALLENGE)
            probe = Probe(loop, [pipeline], Lab)
            with pipeline.running():
                print(f"{probe.wait_until_ready(pipeline):.2f} s", flush=True)


if __name__ == "__main__":
    main()
