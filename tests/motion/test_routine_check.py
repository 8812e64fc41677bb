from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepsight.errors import InputError
from keepsight.motion.poses import INDEX, Poses
from keepsight.motion.routines.checking.align import WORTH, choose_matches
from keepsight.motion.routines.checking.attempts import Attempts
from keepsight.motion.routines.checking.check import check
from keepsight.motion.routines.checking.grades import GRADE
from keepsight.motion.routines.checking.online import Checker
from keepsight.motion.routines.checking.peaks import SPAN
from keepsight.motion.routines.learning.learn import learn

ORDER = ["right", "squat", "kick", "left"]


def blamed(result):
    return [(step.number, step.cause) for step in result.steps if step.cause]


def retimed(poses, tempo):
    return Poses(poses.times / tempo, poses.points, poses.confidence)


def test_another_person_passes_with_each_step_where_it_was_made(figure, warm_up):
    result = check(warm_up, figure.student(figure.hold(20), *ORDER, figure.hold(20)))
    assert (result.verdict, result.reasons) == ("pass", [])
    middles = [(step.start + step.end) / 2 for step in result.steps]
    assert middles == pytest.approx([21.4, 23.4, 25.4, 27.4], abs=0.1)
    assert all(step.observed == 1 and step.size == pytest.approx(1, abs=0.15) for step in result.steps)


@pytest.mark.parametrize(
    ("tempo", "cause"), [(0.35, "too slow"), (0.5, None), (0.7, None), (2.0, None), (2.8, "too fast")]
)
def test_tempo_range(figure, warm_up, tempo, cause):
    assert {step.cause for step in check(warm_up, retimed(figure.student(*ORDER), tempo)).steps} == {cause}


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda f: ["right", "kick", "left"], (2, "skipped")),
        (lambda f: ["right", "kick", "squat", "left"], (2, "out of order")),
        (lambda f: ["left", "squat", "kick", "left"], (1, "wrong side")),
        (lambda f: ["both", "squat", "kick", "left"], (1, "skipped")),
        (lambda f: ["right", f.move("squat", size=0.45), "kick", "left"], (2, "too small")),
        (lambda f: ["out", "squat", "kick", "left"], (1, "too small")),
        (lambda f: ["right", f.move("squat", hold=4), "kick", "left"], (2, "paused")),
        (lambda f: ["right", "squat", f.hold(4), "kick", "left"], (3, "paused")),
        (lambda f: ["right", "squat", "squat", "kick", "left"], (2, "extra")),
        (lambda f: [*ORDER, "left"], (4, "extra")),
        (lambda f: ["right", "squat", "both", "kick", "left"], (3, "extra")),
        (lambda f: ORDER[:3], (4, "unfinished")),
    ],
)
def test_each_mistake_is_named_at_its_step(figure, warm_up, edit, expected):
    result = check(warm_up, figure.student(*edit(figure)))
    assert (result.verdict, blamed(result)) == ("fail", [expected])


def test_the_reason_reads_as_a_sentence(figure, warm_up):
    result = check(warm_up, figure.student(figure.hold(60), "right", "kick", "left"))
    assert result.reasons == ["step 2 (squat) was skipped at 1:01"]


def test_short_pauses_and_allowed_repetitions_pass(figure, warm_up):
    paused = figure.student("right", figure.hold(2.6), figure.move("squat", hold=2.6), "kick", "left")
    assert check(warm_up, paused).verdict == "pass"
    repeated = figure.student("right", *["squat"] * 4, "kick", "left")
    assert check(warm_up.changed(extra_repetitions=True), repeated).verdict == "pass"


def test_the_last_return_must_finish(figure, warm_up):
    assert blamed(check(warm_up, figure.student(*ORDER)[:-44])) == [(4, "unfinished")]


def test_overshooting_a_target_is_another_movement(figure):
    assert check(learn(figure.film("out")), figure.student("right")).verdict == "fail"


def test_hidden_steps_are_unknown_and_hidden_idle_limbs_are_not(figure, warm_up):
    right = figure.move("right")
    for hidden in (figure.hidden(right), figure.hidden(right, "right_arm"), figure.hidden(right, "right_bend")):
        result = check(warm_up, figure.student(hidden, *ORDER[1:]))
        assert (result.verdict, blamed(result)) == ("unknown", [(1, "not seen")])
    assert check(warm_up, figure.student(figure.hidden(right, "left_leg"), *ORDER[1:])).verdict == "pass"


def test_missing_rows_and_low_confidence_are_no_evidence(figure, warm_up):
    poses = figure.student(*ORDER)
    squat = (poses.times > 2.5) & (poses.times < 4.4)
    doubtful = Poses(poses.times, poses.points, poses.confidence * np.where(squat, 0.3, 1)[:, None])
    assert blamed(check(warm_up, poses[~squat])) == blamed(check(warm_up, doubtful)) == [(2, "not seen")]


def test_occlusion_does_not_erase_a_fault(figure, warm_up):
    result = check(warm_up, figure.student("squat", "kick", figure.hidden(figure.move("left"))))
    assert (result.verdict, blamed(result)) == ("fail", [(1, "skipped"), (4, "not seen")])


@given(st.integers(0, 1000), st.floats(0, 0.5))
def test_flickering_joints_never_fail_a_right_performance(figure, warm_up, seed, share):
    poses = figure.student(*ORDER)
    kept = np.random.default_rng(seed).random(poses.confidence.shape) >= share
    assert check(warm_up, Poses(poses.times, poses.points, poses.confidence * kept)).verdict != "fail"


def test_mirroring_is_only_done_when_asked(figure, warm_up):
    plain = figure.student(*ORDER)
    verdicts = [check(warm_up, p, mirror=m).verdict for m in (False, True) for p in (plain, plain.mirrored())]
    assert verdicts == ["pass", "fail", "fail", "pass"]


@pytest.mark.parametrize(("width", "words"), [(0.1, "side-on"), (-0.7, "from behind")])
def test_another_camera_view_is_unknown(figure, warm_up, width, words):
    result = check(warm_up, figure.film(*ORDER, width=width))
    assert result.verdict == "unknown" and words in result.reasons[0]


def test_a_hold_counts_only_observed_time(figure):
    routine = learn(figure.film(figure.move("right", hold=4)))
    held = figure.move("right", hold=4)
    assert check(routine, figure.student(figure.move("right", hold=2.5))).verdict == "pass"
    assert blamed(check(routine, figure.student("right"))) == [(1, "too fast")]
    covered = figure.student(held[:25], figure.hidden(held[25:115]), held[115:])
    assert blamed(check(routine, covered)) == [(1, "not seen")]


def test_one_long_pose_is_not_three_repetitions(figure):
    result = check(learn(figure.film(*["both"] * 3)), figure.student(figure.move("both", hold=2.5)))
    assert [step.status for step in result.steps] == ["pass", "fail", "fail"]
    assert "looks like step 1" in result.reasons[0]


def test_of_too_few_repetitions_the_last_is_missing(figure):
    routine = learn(figure.film(*(figure.move("both", size) for size in (1, 0.9, 1, 1.1))))
    assert blamed(check(routine, figure.student(*["both"] * 3))) == [(4, "unfinished")]


def test_poses_held_in_turn(figure):
    def tour(*poses):
        stops = [{}, *({"left_arm": left, "right_arm": right} for left, right in poses), {}]
        return [part for a, b in pairwise(stops) for part in (figure.glide(a, b), figure.hold(2, **b))]

    routine = learn(figure.film(*tour((85, 85), (165, 165), (165, 0))))
    assert [step.name for step in routine.steps] == ["both arms out", "both arms up", "right arm down", "left arm down"]
    assert check(routine, figure.student(*tour((80, 90), (160, 170), (160, 5)))).verdict == "pass"
    assert blamed(check(routine, figure.student(*tour((165, 165), (165, 0)))))[0][0] == 1
    assert check(routine, figure.student(*tour((85, 85), (165, 165), (0, 165)))).verdict == "fail"


def test_a_loop_may_not_be_drawn_backwards(figure):
    stops = [{}, {"right_arm": 90}, {"right_arm": 170}, {"right_arm": 20, "right_bend": 190}, {}]
    loop = np.concatenate([np.linspace(figure.pose(**a), figure.pose(**b), 12) for a, b in pairwise(stops)])
    routine = learn(figure.film(loop))
    assert check(routine, figure.student(loop)).verdict == "pass"
    assert "wrong way round" in check(routine, figure.student(loop[::-1])).reasons[0]


def test_a_check_of_the_arms_alone(figure, warm_up):
    arms = ["left_elbow", "left_wrist", "right_elbow", "right_wrist"]
    result = check(warm_up, figure.student("right", figure.hold(4), "left"), joints=arms)
    assert (result.verdict, result.coverage, len(result.steps)) == ("pass", "partial", 2)


def test_unusable_poses_get_a_clear_message(figure, warm_up):
    poses = figure.student(*ORDER)
    for nobody in (Poses(poses.times, poses.points, 0 * poses.confidence), poses[:0]):
        assert "no person" in check(warm_up, nobody).reasons[0]
    with pytest.raises(InputError, match="time goes from"):
        check(warm_up, poses[::-1])


@given(st.lists(st.sampled_from(["right", "left", "squat", "kick", "both"]), min_size=1, max_size=5))
def test_only_the_same_sequence_passes_and_no_frame_serves_two_steps(figure, warm_up, moves):
    assert check(learn(figure.film(*moves)), figure.student(*moves)).verdict == "pass"
    result = check(warm_up, figure.student(*moves))
    assert result.verdict == ("pass" if moves == ORDER else "fail")
    made = [step for step in result.steps if step.start is not None]
    assert all(first.end < second.start for first, second in pairwise(made))


@given(st.lists(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3), st.integers(0, 8)), max_size=3), max_size=4))
def test_the_chain_is_as_good_as_exhaustive_search_finds(steps):
    def attempts(rows):
        start, length, kind = np.array(rows, int).reshape(-1, 3).T
        return Attempts(kind, np.c_[start, start + length] * 1.0, np.zeros(len(rows), SPAN), np.zeros(len(rows), GRADE))

    chains = ([row for row in chain if row] for chain in product(*([None, *rows] for rows in steps)))
    ordered = (chain for chain in chains if all(a[0] + a[1] < b[0] for a, b in pairwise(chain)))
    found = [match for match in choose_matches([attempts(rows) for rows in steps]) if match]
    assert all(a.core[1] < b.core[0] for a, b in pairwise(found))
    assert sum(WORTH[m.kind] for m in found) == pytest.approx(max(sum(WORTH[r[2]] for r in c) for c in ordered))


@pytest.mark.parametrize(("moves", "numbers"), [(ORDER, [1, 2, 3, 4]), (["right", "kick", "left"], [1, 3, 4])])
def test_frame_by_frame_announces_steps_promptly_and_agrees(figure, warm_up, moves, numbers):
    poses, checker = figure.student(*moves, figure.hold(9)), Checker(warm_up)
    frames = zip(poses.times, poses.points, poses.confidence, strict=True)
    announced = [(frame[0], step) for frame in frames if (step := checker.update(*frame))]
    assert [step.number for _, step in announced] == numbers
    assert [time for time, _ in announced] == pytest.approx(2.1 + 2 * np.arange(len(moves)), abs=0.35)
    assert checker.finished and checker.result() == check(warm_up, poses)
    with pytest.raises(InputError, match="time goes from"):
        checker.update(1.0, poses.points[0])


def test_waiting_does_not_grow_the_checker(warm_up):
    checker = Checker(warm_up)
    for second in range(2000):
        checker.update(float(second), np.full((17, 2), np.nan))
    assert len(checker.poses()) < 700 and not checker.finished


def test_learnt_steps_are_readable(warm_up):
    assert [(step.name, step.side, step.direction) for step in warm_up.steps] == [
        ("right arm up", "right", "up"),
        ("squat", "both", "down"),
        ("right leg up", "right", "left"),
        ("left arm up", "left", "up"),
    ]
    assert warm_up.steps[0].joints == ["right_elbow", "right_wrist"] and warm_up.coverage == "full"


def test_an_upper_body_reference_is_partial(figure):
    poses = figure.film("right", "right", "left")
    poses.confidence[:, INDEX["left_hip"] :] = 0
    routine = learn(poses)
    assert routine.coverage == "partial" and "Steps 1, 2 look alike" in routine.notes[1]
    result = check(routine, figure.student("right", "right", "left"))
    assert (result.verdict, result.coverage) == ("pass", "partial")


def test_learn_says_why_a_reference_is_unusable(figure):
    gone = figure.hidden(figure.hold(4))
    for parts, why in (([figure.hold(5)], "no clear movement"), (["right", gone, "left"], "loses the person")):
        with pytest.raises(InputError, match=why):
            learn(figure.film(*parts))


@given(st.integers(0, 10_000), st.integers(0, 200), st.floats(0, 40), st.floats(0, 1))
def test_any_flailing_passes_its_own_routine_or_is_refused(figure, warm_up, seed, frames, vigour, hiding):
    rng = np.random.default_rng(seed)
    knots = rng.normal(0, vigour, (frames // 8 + 2, 7)).cumsum(axis=0)
    angles = np.concatenate([np.linspace(a, b, 8) for a, b in pairwise(knots)])[:frames]
    angles[np.repeat(rng.random(knots.shape) < 0.3 * hiding**2, 8, axis=0)[:frames]] = np.nan
    poses = figure.film(angles)
    assert len(check(warm_up, poses).steps) == 4
    try:
        routine = learn(poses)
    except InputError as error:
        assert "the reference" in str(error)
    else:
        assert check(routine, poses).verdict == "pass"
