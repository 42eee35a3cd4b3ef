import logging

log = logging.getLogger("motoric")
