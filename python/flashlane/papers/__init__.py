"""The papers that `flashlane reproduce` checks: a package each, of study files and claims."""

NAMES = ("tavakkol2016", "tavakkol2014", "hu2013", "he2014")
