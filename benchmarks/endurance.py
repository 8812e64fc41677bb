"""Peak memory on short and long input, which should be the same.

python benchmarks/endurance.py detections     # 30,000 and 1,000,000 frames of ten walkers
python benchmarks/endurance.py video FILE     # FILE looped to 1 and to 30 minutes
"""

import argparse
import tempfile
from pathlib import Path

import av
import numpy as np
from processes import keepsight

import keepsight as ks


def write_walkers(path: Path, frames: int, walkers: int = 10) -> None:
    """Each crosses the picture in ten seconds, and another takes its place."""
    rng = np.random.default_rng(0)
    with path.open("w") as file:
        for start in range(0, frames, 10_000):
            frame, walker = np.divmod(np.arange(start * walkers, min(frames, start + 10_000) * walkers), walkers)
            corner = np.column_stack([(frame + 30 * walker) % 300 * 6, 100 * walker]) + rng.normal(
                20, 1, (len(frame), 2)
            )
            np.savetxt(file, np.column_stack([frame + 1, corner]), "%d,-1,%.1f,%.1f,40,90,0.9")


def loop(source: Path, target: Path, seconds: float) -> None:
    with av.open(str(source)) as video, av.open(str(target), "w") as output:
        stream = video.streams.video[0]
        copy, offset = output.add_stream_from_template(stream), 0
        while offset * stream.time_base < seconds:
            video.seek(0)
            for packet in video.demux(stream):
                if packet.dts is not None and (packet.dts + offset) * stream.time_base < seconds:
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, copy
                    output.mux(packet)
            offset += stream.duration


def measure(source: Path, *flags: str) -> None:
    measured = keepsight("track", source, "--out", source.parent / "runs", "--overwrite", *flags)
    frames = ks.read_run(source.parent / "runs" / source.stem).result["frames"]
    print(f"{source.stem} {' '.join(flags)}: {frames / measured.seconds:.0f} frames/s, {measured.megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["detections", "video"])
    parser.add_argument("file", type=Path, nargs="?")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.kind == "video":
            for minutes in (1, 30):
                loop(options.file, path := Path(folder, f"{minutes}-minutes.mp4"), 60 * minutes)
                measure(path, "--classes", "person")
            return
        for frames in (30_000, 1_000_000):
            write_walkers(path := Path(folder, f"{frames}-frames.txt"), frames)
            measure(path)
            measure(path, "--online")


if __name__ == "__main__":
    main()
