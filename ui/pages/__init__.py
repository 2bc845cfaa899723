"""The Notes, Actions, Tools and Checks views."""
