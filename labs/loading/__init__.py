"""The input pipeline: JPEG files, running a loader on them, and where its time goes."""
