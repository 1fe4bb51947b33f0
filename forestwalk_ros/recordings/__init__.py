"""Bags, clips and image folders, read and written without ROS."""
