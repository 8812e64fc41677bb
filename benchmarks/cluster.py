"""The throughput of one and of two one-core Ray workers, on copies of a video. Linux only.

    python benchmarks/cluster.py VIDEO [--each 4] [--video]

Each node is pinned to a core of its own. The batch is timed once the workers have loaded their models.
"""

import argparse
import os
import secrets
import shutil
import tempfile
import time
from pathlib import Path

import keepsight as ks
from keepsight.runs.ray_session import NODE, private_ray, ray_session


def rate(source: Path, copies: int, address: str, **options: object) -> float:
    """Seconds of video tracked in a second."""
    with tempfile.TemporaryDirectory() as folder:
        sources = [shutil.copy(source, Path(folder, f"{number}{source.suffix}")) for number in range(copies)]
        start = time.perf_counter()
        outcomes = ks.track_many(sources, Path(folder, "runs"), cluster=address, **options)
        return sum(outcome.run.result["duration"] for outcome in outcomes) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--each", type=int, default=4, help="copies for each worker")
    parser.add_argument("--video", action="store_true", help="write the annotated videos too")
    arguments = parser.parse_args()
    os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    cores, rates = sorted(os.sched_getaffinity(0))[:2], []
    with private_ray():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for workers, core in enumerate(cores, 1):
                os.sched_setaffinity(0, {core})  # the node's processes inherit it
                cluster.add_node(num_cpus=1, **NODE)
                os.sched_setaffinity(0, cores[:workers])
                with ray_session(cluster.address):
                    rate(arguments.source, workers, cluster.address, video=False, detect_every=2)
                    rates.append(
                        rate(arguments.source, workers * arguments.each, cluster.address, video=arguments.video)
                    )
                hours = 10_000 / rates[-1] * workers
                print(f"{workers} workers: {rates[-1]:.2f} x real time; 10,000 hours take {hours:.0f} core-hours")
        finally:
            cluster.shutdown()
    print(f"two against one: {rates[1] / rates[0]:.2f} x")


if __name__ == "__main__":
    main()
