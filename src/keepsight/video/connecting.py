"""Opening a camera or a stream. The errors from here may quote an address's secrets."""

import base64
import io
import ssl
import sys
from contextlib import suppress
from functools import partial
from http.client import HTTPException
from urllib.parse import unquote_to_bytes, urlsplit
from urllib.request import Request, urlopen

import av
import certifi
from av.container import InputContainer

from keepsight.address import Address
from keepsight.errors import InputError
from keepsight.video.decoding import open_input

TIMEOUT = 8.0
"""Seconds of silence after which a camera or stream is taken to be lost."""


def open_camera(number: int) -> InputContainer:
    system = {"darwin": "avfoundation", "win32": "dshow"}.get(sys.platform)
    if system is None:
        return av.open(f"/dev/video{number}", format="v4l2")
    devices = [device for device in av.device.enumerate_input_devices(system) if "video" in device.media_types]
    # A Mac lists its screens after its cameras.
    cameras = [device for device in devices if "Capture screen" not in f"{device.name} {device.description}"]
    if number >= len(cameras):
        raise InputError(f"there is no camera {number}: this computer has {len(cameras)}, numbered from 0")
    if system == "dshow":
        return av.open(f"video={cameras[number].name}", format=system)
    return av.open(f"{number}:none", format=system, options={"framerate": "30"})


def open_stream(address: Address, self_signed: bool) -> InputContainer:
    scheme, _, rest = address.reveal().partition(":")
    url = f"{scheme.lower()}:{rest}"
    options = {"rtsp_transport": "tcp", "analyzeduration": "500000", "fpsprobesize": "5"}
    trusted = ssl.get_default_verify_paths().cafile or certifi.where()  # PyAV's FFmpeg looks only where Red Hat's are
    options |= {"tls_verify": "0"} if self_signed else {"tls_verify": "1", "ca_file": trusted}
    try:
        return open_input(url, options=options, timeout=TIMEOUT)
    except av.InvalidDataError:
        if not (url.startswith("https:") and ".m3u" in url):
            raise
    # FFmpeg 9 does not pass those options on from an HLS playlist to its segments, so they are fetched here.
    tls = ssl.create_default_context(cafile=trusted)
    if self_signed:
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
    return open_input(url, options=options | {"http_persistent": "0"}, io_open=partial(_fetched, tls))


def _fetched(tls: ssl.SSLContext, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
    """A playlist or a segment. One that cannot be had is empty, which FFmpeg takes for a lost connection."""
    with suppress(OSError, ValueError, HTTPException):
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        request = Request(parts._replace(netloc=host).geturl())
        if login:
            request.add_unredirected_header(
                "Authorization", f"Basic {base64.b64encode(unquote_to_bytes(login)).decode()}"
            )
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options['offset']}-{int(options['end_offset']) - 1}")
        if parts.scheme in ("http", "https"):
            with urlopen(request, timeout=TIMEOUT, context=tls) as response:
                return io.BytesIO(response.read())
    return io.BytesIO()
