"""The figures of docs/figures.md.

    python benchmarks/naming.py NAMES_FOLDER [photos] [videos] [swaps] [fusion] [speed] [search] [--work FOLDER]

NAMES_FOLDER holds cats/, cats_strangers/, nyala/, people/, video_cats/ and videos/.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import deque
from functools import cache
from pathlib import Path

import naming_scenes as scenes
import numpy as np

import keepsight as ks
from keepsight.naming.gallery.embedded import EmbeddedGallery
from keepsight.naming.gallery.enrol import enrol
from keepsight.naming.gallery.identify import find_subject, identify
from keepsight.naming.gallery.photos import read_photo
from keepsight.naming.matching.matcher import Matcher
from keepsight.naming.matching.neighbours import Entry
from keepsight.naming.tracks.fusion import CANDIDATE, UNKNOWN, TrackState
from keepsight.types import unit
from keepsight.video.reader import VideoReader


def halves(folder):
    """Each individual's sorted photos: those to enrol, and those to query."""
    photos = {each.name: sorted(each.iterdir()) for each in sorted(folder.iterdir())}
    return {name: (own[: len(own) // 2], own[len(own) // 2 :]) for name, own in photos.items()}


def one_camera(folder):
    """The first half, which for people is one camera's, divided between enrolling and querying."""
    return {name: (first[::2], first[1::2]) for name, (first, _) in halves(folder).items()}


def enrolled(path, split, **options):
    for name, (own, _) in split.items():
        enrol(path, own, name=name, **options)
    return path


def portraits(data, work, without=None):
    path = work / f"portraits-{without}.gallery"
    enrol(path, [folder for folder in sorted((data / "video_cats").iterdir()) if folder.name != without])
    return path


@cache
def cat_crop(path):
    return find_subject(read_photo(path), ["cat"])[0]


def subset(known, names, photos=None):
    """The matcher of a gallery that holds only these names, with at most so many photos of each."""
    entries = [entry for name in names for entry in [e for e in known.entries if e.name == name][:photos]]
    return Matcher({name: known.kinds[name] for name in names}, entries, known.prior_of)


def photos(data, work):
    """Enrol each run of neighbouring individuals in turn, and query the second halves of all."""
    print("set, individuals, photos each: % named right, % named wrong, % of strangers named")
    as_people = {"cropped": True, "class_name": "person"}
    for species, split, options in (
        ("cats", halves(data / "cats"), {}),
        ("nyala", halves(data / "nyala"), {"cropped": True}),
        ("people", halves(data / "people"), {"cropped": True}),
        ("people as person", halves(data / "people"), as_people),
        ("people as person on one camera", one_camera(data / "people"), as_people),
    ):
        known, names = EmbeddedGallery(enrolled(work / f"{species}.gallery", split, **options)), list(split)
        queries = [(name, path) for name in names for path in split[name][1]]
        queries += [("", path) for path in sorted(data.glob(f"{species}_strangers/*/*"))]
        truth = np.array([name for name, _ in queries])
        embeddings = known.embed([cat_crop(path) if species == "cats" else read_photo(path) for _, path in queries])
        for size, count in ((5, None), (5, 3), (5, 1), (2, None), (1, None)):
            shares = []
            for first in range(len(names)):
                matcher = subset(known, (names * 2)[first : first + size], count)
                scores = matcher.scores(embeddings, [None] * len(truth))
                named, inside = scores.max(axis=1) >= CANDIDATE, np.isin(truth, matcher.names)
                right = np.array(matcher.names)[scores.argmax(axis=1)] == truth
                shares.append([(named & right)[inside].mean(), (named & ~right)[inside].mean(), named[~inside].mean()])
            print(f"{species}, {size}, {count or 'half'}:", *(100 * np.mean(shares, axis=0)).round(1))


def main_rows(run, frames):
    """The name and id of each frame's largest track."""
    names, ids, rows = np.full(frames, "", object), np.zeros(frames, int), run.rows
    for row in rows[np.argsort((rows["box"][:, 2:] - rows["box"][:, :2]).prod(axis=1))]:
        names[row["frame"] - 1], ids[row["frame"] - 1] = run.names[row["name"]] if row["name"] >= 0 else "", row["id"]
    return names, ids


def videos(data, work):
    video, truth = scenes.joined(sorted((data / "videos").glob("*.mp4")), work / "joined.mp4")
    for online in (False, True):
        print("online" if online else "with hindsight")
        names, ids = main_rows(ks.track(video, gallery=portraits(data, work), online=online), len(truth))
        wrong = (names != truth) & (names != "")
        print(f"  right {(names == truth).mean():.1%}, wrong {wrong.mean():.1%}, no box {(ids == 0).mean():.1%}")
        for cat in np.unique(truth):
            left_out, _ = main_rows(ks.track(video, gallery=portraits(data, work, cat), online=online), len(truth))
            right, named = (names == truth)[truth == cat].mean(), (left_out != "")[truth == cat].mean()
            print(f"  {cat}: right {right:.1%}; when not enrolled, named {named:.1%}")


@cache
def recognised(data, work):
    """A gallery of five cats, and the first query photo of each that it names: a name must be there to be kept."""
    split = halves(data / "cats")
    names = list(split)[:5]
    gallery = enrolled(work / "five.gallery", {name: split[name] for name in names})
    results = {name: identify(gallery, split[name][1]) for name in names}
    return gallery, {n: next(Path(each["path"]) for each in own if each["score"] > 0.85) for n, own in results.items()}


def swaps(data, work):
    """A cat's picture becomes another's inside one box, at once or in a dissolve of a third of a second."""
    gallery, cats = recognised(data, work)
    strangers = [queries[0] for _, queries in list(halves(data / "cats").values())[5:10]]
    for kind, others in (("another", [*cats.values()][1:] + [*cats.values()][:1]), ("a stranger", strangers)):
        seconds = {True: [], False: []}
        for case, ((name, old), new) in enumerate(zip(cats.items(), others, strict=True)):
            at, fade = 70 + 11 * case, 10 * (case % 2)
            images = scenes.swapped(cat_crop(old), cat_crop(new), at, fade, at + 75)
            video = scenes.write_video(work / f"swap-{kind}-{case}.mp4", images)
            for online, found in seconds.items():
                names, ids = main_rows(ks.track(video, gallery=gallery, online=online), at + 75)
                assert not online or ids[at - fade - 1] == ids[-1], "the tracker did not keep one track"
                assert (names[: at - fade] == name).mean() > 0.5, "the first cat was not named"
                found.append(round(float((names[at:] == name).sum()) / scenes.FPS, 2))
        print(f"replaced by {kind}, seconds under the old name: online {seconds[True]}, for files {seconds[False]}")


def fused(matcher, embeddings, threshold=None):
    """Score fusion's result after each match; with a `threshold`, that takes the place of the usual gate."""
    state = TrackState(1)
    for embedding, scores in zip(embeddings, matcher.scores(embeddings, [None] * len(embeddings)), strict=True):
        nearest = matcher.nearest(scores)
        vote = state.vote_for(nearest) if threshold is None else nearest if nearest.similarity >= threshold else UNKNOWN
        state.record_match(embedding, vote, 0)
        yield state.committed.name


def averaged(matcher, embeddings, threshold=CANDIDATE):
    """The design that fusion replaces: match the mean of the 3 latest embeddings and the 7 best-scoring older ones."""
    latest, best = deque(), []
    for embedding in embeddings:
        mean = np.mean([embedding, *(each for _, each in (*latest, *best))], axis=0)
        nearest = matcher.nearest(matcher.scores(mean[None], [None])[0])
        latest.append((nearest.similarity, embedding))
        if len(latest) > 3:
            best = sorted([*best, latest.popleft()], key=lambda item: -item[0])[:7]
        yield nearest.name if nearest.similarity >= threshold else None


def fusion(data, work):
    """Tracks of each clip's cat, three matches a second, and tracks made of each cat's query photos."""
    clips = [
        (
            clip.stem[4:].rstrip("2"),
            [find_subject(f.image, ["cat"])[0] for f in VideoReader(clip) if f.number % 10 == 1],
        )
        for clip in sorted((data / "videos").glob("*.mp4"))
    ]
    split = list(halves(data / "cats").items())[:5]
    albums = [(name, [cat_crop(path) for path in queries]) for name, (_, queries) in split]
    for title, gallery, tracks in (
        ("clips", portraits(data, work), clips),
        ("photos", recognised(data, work)[0], albums),
    ):
        known = EmbeddedGallery(gallery)
        tracks = [
            (name, known.embed(crops), subset(known, sorted(set(known.names) - {name}))) for name, crops in tracks
        ]
        for design in (fused, averaged):
            curve = [(0.0, 0.0)]
            for threshold in [*(1 / (1 + np.exp(-np.linspace(6, -6, 40)))), 0]:
                right = [got == name for name, own, _ in tracks for got in design(known.matcher, own, threshold)]
                false = [got is not None for _, own, others in tracks for got in design(others, own, threshold)]
                curve.append((np.mean(false), np.mean(right)))
            after = [
                (got == old, got == new)
                for old, first, _ in tracks
                for new, second, _ in tracks
                if new != old
                for got in list(design(known.matcher, np.vstack([first, second])))[len(first) :]
            ]
            area, (kept, taken) = np.trapezoid(*np.array(curve).T[::-1]), np.mean(after, axis=0)
            print(
                f"{title}, {design.__name__}: ROC area {area:.3f}; after a swap, old name {kept:.1%}, new {taken:.1%}"
            )


def speed(data, work):
    """Whole processes on 30 s of 720p video, taking turns; the quickest of two runs each."""
    gallery, cats = recognised(data, work)
    stills = [[read_photo(path)] for path in list(cats.values())[:3]]
    clips = [[f.image for f in VideoReader(data / f"videos/cat_{name}.mp4")][:70] for name in ("doubao", "loki")]
    clips.append([frame.image for frame in VideoReader(data / "videos/cat_nobel2.mp4")][70:140])
    for title, subjects, file in (("photos", stills, gallery), ("clips", clips, portraits(data, work))):
        video = scenes.write_video(work / f"three-{title}.mp4", scenes.side_by_side(subjects, 30 * scenes.FPS))
        command = [
            Path(sys.executable).with_name("keepsight"),
            "track",
            video,
            "--out",
            work,
            "--overwrite",
            "--no-video",
        ]
        seconds = []
        for extra in [["--classes", "cat"], ["--gallery", file]] * 2:
            start = time.perf_counter()
            subprocess.run([*command, *extra], check=True, capture_output=True)
            seconds.append(time.perf_counter() - start)
        plain, named = min(seconds[::2]), min(seconds[1::2])
        print(f"{title}: {plain:.2f} s without a gallery, {named:.2f} s with: {plain / named:.0%} of the speed kept")
        print(f"  {len(ks.read_run(work / video.stem).rows) / 30 / scenes.FPS:.1f} tracks per frame")


def search(data, work):
    """A whole match against 100,000 random embeddings, and FAISS's exact search alone, if it is installed."""
    vectors = unit(np.random.default_rng(0).standard_normal((100_000, 384), np.float32))
    entries = [Entry(index, str(index % 1000), False, vector[None]) for index, vector in enumerate(vectors)]
    matcher = Matcher(dict.fromkeys(map(str, range(1000))), entries)
    rivals = {"keepsight": lambda queries: matcher.scores(queries, [None] * len(queries))}
    try:
        import faiss

        (index := faiss.IndexFlatIP(384)).add(vectors)
        rivals["FAISS"] = lambda queries: index.search(queries, 12)
    except ImportError:
        print("FAISS is not installed")
    for name, match in rivals.items():
        for batch in (1, 3):
            start = time.perf_counter()
            for first in range(30):
                match(vectors[first : first + batch])
            print(f"{name}, {batch} at a time: {(time.perf_counter() - start) / 30 * 1000:.1f} ms")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (photos, videos, swaps, fusion, speed, search)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--work", type=Path, help="keep the galleries and videos here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.work or Path(scratch)).mkdir(exist_ok=True)
        for chosen in arguments.parts:
            parts[chosen](arguments.data, folder)
