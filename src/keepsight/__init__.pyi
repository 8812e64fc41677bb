from .arm.settings import ArmSettings as ArmSettings
from .errors import InputError as InputError
from .errors import KeepsightError as KeepsightError
from .following.follower import Follower as Follower
from .formats.routine import read_routine as read_routine
from .formats.run import Run as Run
from .formats.run import read_run as read_run
from .jobs.arm import drive_arm as drive_arm
from .jobs.enrol import enrol as enrol
from .jobs.eval_follow import evaluate_follow as evaluate_follow
from .jobs.eval_mot import evaluate_mot as evaluate_mot
from .jobs.eval_motion import evaluate_motion as evaluate_motion
from .jobs.export import export as export
from .jobs.follow import follow as follow
from .jobs.identify import identify as identify
from .jobs.many import track_many as track_many
from .jobs.motion import check_routine as check_routine
from .jobs.motion import learn_routine as learn_routine
from .jobs.pose import load_poses as load_poses
from .jobs.pose import stream_poses as stream_poses
from .jobs.summary import summarize as summarize
from .jobs.track import stream as stream
from .jobs.track import track as track
from .motion.online import Checker as Checker
from .motion.poses import Poses as Poses
from .tracking.tracker import Tracker as Tracker

__version__: str
