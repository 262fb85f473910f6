"""Exact nearest neighbours on a Dask cluster: the local engine on each shard, and a merge."""

from importlib.util import find_spec

from nearwood.runtime.errors import InputError

if not (find_spec("dask") and find_spec("distributed")):
    raise InputError('running on a cluster needs Dask; in the clone of nearwood, run: pip install ".[cluster]"')
