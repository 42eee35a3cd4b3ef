"""Logs, as the makers' own packages read them."""

import collections

from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory


def messages_of(path):
    """By topic. It goes by the file's indexes, and checks each checksum."""
    messages = collections.defaultdict(list)
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        assert reader.get_summary().chunk_indexes
        for _, channel, _, message in reader.iter_decoded_messages():
            messages[channel.topic].append(message)
        assert reader.get_summary().statistics.message_count == sum(map(len, messages.values()))
        assert [record.name for record in reader.iter_metadata()][:2] == [
            "motoric",
            "motoric_policy",
        ]
    return messages
