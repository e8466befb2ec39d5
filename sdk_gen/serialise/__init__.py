"""Turns a graph of kernel calls into a .sdkm file."""

from runtime_py.writer import write_program

from .assembly import assemble

__all__ = ["assemble", "write_program"]
