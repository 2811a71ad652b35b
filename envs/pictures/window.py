"""The `human` render mode."""

from typing import Any

import numpy as np

from .scene import Scene

_SECONDS_PER_FRAME = 0.4
_DPI = 100


class Window:
    """A matplotlib window. A copy of it is closed, so that envs can be copied and pickled."""

    def __init__(self) -> None:
        self._picture: Any = None

    @staticmethod
    def is_available() -> bool:
        from matplotlib import pyplot
        from matplotlib.backends.registry import backend_registry

        return backend_registry.resolve_backend(pyplot.get_backend())[1] is not None  # type: ignore[no-untyped-call]

    def show(self, scene: Scene) -> None:
        from matplotlib import pyplot

        pixels = np.asarray(scene.image())
        if self._picture is None:
            figure = pyplot.figure(figsize=(scene.width / _DPI, scene.height / _DPI), dpi=_DPI)
            axes = figure.add_axes((0, 0, 1, 1))
            axes.set_axis_off()
            self._picture = axes.imshow(pixels)
        self._picture.set_data(pixels)
        pyplot.pause(_SECONDS_PER_FRAME)

    def close(self) -> None:
        if self._picture is not None:
            from matplotlib import pyplot

            pyplot.close(self._picture.figure)
            self._picture = None

    def __getstate__(self) -> dict[str, Any]:
        return {"_picture": None}
