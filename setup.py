"""Read the version, requirements and extras from settings.ini."""

from configparser import ConfigParser

from setuptools import setup

settings = ConfigParser(default_section="")
settings.read("settings.ini", encoding="utf-8")
extras = {name: value.split() for name, value in settings["extras"].items()}
extras["all"] = [package for packages in extras.values() for package in packages]
extras |= {name: value.split() for name, value in settings["development"].items()}

setup(
    version=settings["DEFAULT"]["version"],
    install_requires=settings["DEFAULT"]["requirements"].split(),
    extras_require=extras,
)
