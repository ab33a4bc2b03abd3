"""`make tables`: rebuild the reports of every profile that has results."""

from commonspace.pipeline import report, summarise
from commonspace.pipeline.profile import Profile


def run(current: Profile) -> None:
    for profile in map(Profile.read, current.params["profiles"]):
        folders = [folder for family in profile.families for folder in profile.finished(family)]
        for folder in folders:
            report.run(profile, folder.parent.name, folder.name)
        if folders:
            summarise.run(profile)
            print(f"Wrote {profile.reports / 'index.html'}")
