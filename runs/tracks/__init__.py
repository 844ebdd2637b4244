"""An experiment read along an ordered condition, and the shifts in it. See docs/tracks.md."""
