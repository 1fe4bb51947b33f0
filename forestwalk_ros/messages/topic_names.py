"""What an image topic's name says, by the conventions of image_transport."""

TRANSPORTS = ("compressedDepth", "compressed", "zstd")


def base_topic(image_topic: str) -> str:
    """The image topic without its transport suffix."""
    base, _, last = image_topic.rpartition("/")
    return base if base and last in TRANSPORTS else image_topic


def info_topic(image_topic: str) -> str:
    """The `camera_info` beside an image topic, as image_transport derives it."""
    namespace, slash, _ = base_topic(image_topic).rpartition("/")
    return f"{namespace}{slash}camera_info"


def is_rectified(image_topic: str) -> bool:
    """Whether the topic's name says that it is rectified, as `image_rect_raw` does."""
    words = base_topic(image_topic).rpartition("/")[2].split("_")
    return "rect" in words or "rectified" in words
