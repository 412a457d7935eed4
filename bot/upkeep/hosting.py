"""Hosts that run a Procfile give each restart a fresh disk, which would forget open positions."""

import os

from bot.settings import Settings
from market.errors import Mistake

_HOSTS = {  # by a variable that each of them sets
    "DYNO": "On Dokku, mount one with storage:mount. Heroku has no lasting disk, so use another host.",
    "RAILWAY_PROJECT_ID": "On Railway, attach a volume to the service.",
    "RENDER_SERVICE_ID": "On Render, add a disk to the background worker.",
    "FLY_APP_NAME": "On Fly, create a volume and list it under [mounts].",
    "KOYEB_APP_NAME": "On Koyeb, attach a volume to the service.",
}


def require_lasting_folder(settings: Settings) -> None:
    for variable, how in _HOSTS.items():
        if settings.data_dir is None and variable in os.environ:
            raise Mistake(
                f"This host wipes {settings.folder} at each restart, and open positions would be forgotten. "
                f"Mount a volume at /data and set VETODESK_DATA_DIR=/data. {how}"
            )
