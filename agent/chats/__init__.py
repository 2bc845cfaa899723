"""An open home and an open chat."""
