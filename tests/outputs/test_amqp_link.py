import asyncio
import socket

import pytest

from streamspider.errors import ServerError
from streamspider.outputs import Destination, Outputs


def test_a_port_that_never_answers_is_explained_in_plain_words(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"amqp://127.0.0.1:{silent.getsockname()[1]}?stack_timeout=0.2"
        with pytest.raises(ServerError, match="cannot be used: it did not answer in time"):
            asyncio.run(
                Outputs(Destination("test", tmp_path, url, "pages", "a")).open(["rabbitmq"])
            )
