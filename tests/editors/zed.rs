//! Zed, under Xvfb.
