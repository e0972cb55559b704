"""Kernels that start at once, as forks of one process that has done the slow imports."""

import multiprocessing
import os
import sys
import uuid
from pathlib import Path
from typing import Any

from ipykernel.kernelapp import IPKernelApp
from jupyter_client import AsyncKernelManager, LocalProvisioner
from nbformat import NotebookNode

from ecimp.book.__main__ import execute

FOLDER = Path(__file__).resolve().parents[1]


def _serve(arguments: list[str], environment: dict[str, str], folder: str) -> None:
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    IPKernelApp.launch_instance(arguments)


class _Fork(LocalProvisioner):
    fork: Any = None

    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        arguments = (cmd[cmd.index("-f") :], options["env"], str(Path.cwd()))
        self.fork = multiprocessing.get_context("forkserver").Process(target=_serve, args=arguments)
        self.fork.start()
        return self.connection_info

    @property
    def has_process(self) -> bool:
        return self.fork is not None

    async def poll(self) -> int | None:
        return self.fork.exitcode if self.fork else 0

    async def wait(self) -> int | None:
        ended, self.fork = self.fork, None
        ended.join()
        return ended.exitcode

    async def send_signal(self, signum: int) -> None:
        self.fork.kill()  # the only signal is the interrupt that comes before a shutdown

    async def kill(self, restart: bool = False) -> None:
        self.fork.kill()

    terminate = kill


class _Manager(AsyncKernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kernel_id = str(uuid.uuid4())
        self.provisioner = _Fork(
            kernel_id=self.kernel_id, kernel_spec=self.kernel_spec, parent=self
        )


def run(notebook: NotebookNode, cores: int = 1, **options: Any) -> NotebookNode:
    """Execute a notebook on so many cores. A fork saves some 4 s of imports; Windows has none."""
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # a notice from the kernel's debugger
    os.environ["LOKY_MAX_CPU_COUNT"] = str(cores)
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["PYTHONUTF8"] = "1"
    if sys.platform == "win32":
        return execute(notebook, **options)
    if str(FOLDER) not in (paths := os.environ.get("PYTHONPATH", "")):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [paths, str(FOLDER)]))
    multiprocessing.set_forkserver_preload(["making.warm", "making.kernels"])
    return execute(notebook, kernel_manager_class=_Manager, **options)
