from inlier_explorer.server import launch

launch("network")
