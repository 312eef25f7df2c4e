import ipaddress

import psutil
import pytest

from tagnet_spark.core.errors import InputError
from tagnet_spark.engine.failures import JobError, plain_failures


def test_local_mode_listens_on_loopback_only(spark):
    spark.range(1).count()
    java = psutil.Process(spark.sparkContext._gateway.proc.pid)
    processes = [psutil.Process(), java, *java.children(recursive=True)]
    sockets = [socket for process in processes for socket in process.net_connections()]
    addresses = [ipaddress.ip_address(s.laddr.ip) for s in sockets if s.status == "LISTEN"]
    assert addresses
    assert all((getattr(ip, "ipv4_mapped", None) or ip).is_loopback for ip in addresses)


@pytest.mark.parametrize(
    ("error", "kind", "message"),
    [
        (InputError("a.csv: bad\nFix it"), InputError, "^a.csv: bad\nFix it$"),
        (OSError(28, "No space left on device"), JobError, r"^OSError: \[Errno 28\] No space"),
    ],
)
def test_a_failure_on_an_executor_is_told_plainly(spark, error, kind, message):
    def fail(_):
        raise error

    with pytest.raises(kind, match=message), plain_failures():
        spark.sparkContext.parallelize([1]).foreach(fail)
