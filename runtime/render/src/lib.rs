//! Jinja and the renderer pipeline.
