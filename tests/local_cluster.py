"""A Ray cluster of two workers on loopback. It prints its address, and lives until its input closes."""

import sys
from tempfile import TemporaryDirectory

import ray
from ray._private.node import Node

# The tests need no dashboard, and its process asks cloud providers' metadata addresses where it runs.
Node.start_api_server = lambda *_, **__: None

with TemporaryDirectory(dir="/tmp") as folder:
    cluster = ray.init(
        "local",
        num_cpus=2,
        num_gpus=0,
        include_dashboard=False,
        object_store_memory=300_000_000,
        _node_ip_address="127.0.0.1",
        _temp_dir=folder,
    )
    print(cluster.address_info["gcs_address"], flush=True)
    sys.stdin.read()
    ray.shutdown()
