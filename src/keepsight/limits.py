"""Limits on input, set well above real use. Anything past one is refused before it costs time or memory."""

FRAME_PIXELS = 8192 * 8192
OBJECTS_PER_FRAME = 20_000
FRAMES = 50_000_000
"""The highest frame number: 19 days at 30 frames/s."""
TABLE_BYTES = 2 * 1024**3
"""The largest file of detections, truth, tracks, poses or labels."""
SETTINGS_BYTES = 16 * 1024**2
"""The largest routine, settings file or run.json."""
