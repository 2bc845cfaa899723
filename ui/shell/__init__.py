"""The program around the panes: launcher, application, main window and controller."""
