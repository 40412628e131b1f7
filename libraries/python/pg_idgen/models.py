"""The app has no models. Django sends the signal pre_migrate only to an app that has this module."""
