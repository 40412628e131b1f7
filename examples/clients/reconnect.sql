RECONNECT photos;
WAIT_CLOSE photos;
