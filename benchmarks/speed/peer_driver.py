"""Runs in the peer's environment: `index VIDEO`, or `search VIDEO QUERY...`, with its defaults."""

import json
import sys

import framesieve
from framesieve import cli, encoders

if __name__ == "__main__":
    # The revision that longtake uses, which may be the only one that a mirror has.
    encoders.SIGLIP_MODELS["siglip2-base-224"]["revision"] = "main"
    command, video, *queries = sys.argv[1:]
    if command == "index":
        sys.exit(cli.main(["index", video]))
    index = framesieve.load(video)
    print(json.dumps([index.search(query)[0].time for query in queries]))
