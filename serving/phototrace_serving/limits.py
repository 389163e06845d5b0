"""The service's stated limits."""

from datetime import timedelta

MAX_BODY_BYTES = 256 * 2**20
MAX_JSON_BYTES = 4 * 2**20
MAX_FILES = 1000
MAX_NAME_LENGTH = 1000
MAX_REQUEST_PIXELS = 5_000_000_000
MAX_BYTES_IN_FLIGHT = 4 * MAX_BODY_BYTES
READY_SHARE = 0.9
"""With more of that in use, a load balancer is told to send requests elsewhere."""
MAX_VECTORS = 50_000

STALL_BYTES, STALL_SECONDS = 2**16, 20
"""A body must bring so many bytes in so many seconds, and end within BODY_SECONDS."""
BODY_SECONDS = 900

DIRECT_FILES = 30
DIRECT_PIXELS = 200_000_000
"""A request past either of these becomes a job."""
DIRECT_SECONDS = 900

MAX_UNFINISHED_JOBS = 200
MAX_JOB_SETBACKS = 5
JOBS_KEPT = timedelta(days=7)

RETRY_AFTER_SECONDS = 2
