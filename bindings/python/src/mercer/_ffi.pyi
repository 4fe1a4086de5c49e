# The build writes this module from mercer.h.

from typing import Any

ffi: Any
