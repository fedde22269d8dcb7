//! Runs text fixtures with RUN and CHECK lines.
