"""A drive that takes its policies with it to another process."""

import io
import marshal
import pickle
import sys
import threading
from contextlib import ExitStack
from types import CodeType

from flashlane._engine import Device
from flashlane.diagnostics import InputError
from flashlane.policy.base import REGISTERED, register
from flashlane.policy.fingerprint import Fingerprint

_unpacking = threading.Lock()


class PackedDevice:
    def __init__(self, device: Device) -> None:
        self._device = pickle.dumps(device)
        self._policies = [_pack(name) for name in device._plugins]

    def open(self) -> Device:
        # A drive keeps the classes that it was loaded with, so two sweeps can use one name.
        with _unpacking:
            for policy in self._policies:
                register(pickle.loads(policy))
            device: Device = pickle.loads(self._device)
        return device


def _pack(name: str) -> bytes:
    """The user's own modules go by value, as a worker may not have their files."""
    import cloudpickle

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, value: object) -> object:
            # Cloudpickle would leave out the file's name, which tracebacks need.
            if isinstance(value, CodeType):
                return marshal.loads, (marshal.dumps(value),)
            return super().reducer_override(value)

    packed = io.BytesIO()
    names = Fingerprint(REGISTERED[name]).modules - cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as restore:
        for module in filter(None, map(sys.modules.get, names)):
            if (vars(module).get("__file__") or "").endswith(".py"):
                cloudpickle.register_pickle_by_value(module)
                restore.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            Pickler(packed).dump(REGISTERED[name])
        except (pickle.PicklingError, TypeError) as error:
            problem = f"the policy {name} cannot be sent to a worker: {error}"
            remedy = "open files and make locks in its methods, not at the top of its file"
            raise InputError("bad-policy", problem, remedy) from None
    return packed.getvalue()
