# Presets for `camera:=NAME`: each driver's depth topic, with the driver's defaults.
# Each publishes camera_info beside the depth. The comments name the source that was read.

# IntelRealSense/realsense-ros 1cbd81be: rs_launch.py, rs_node_setup.cpp, base_realsense_node.h
realsense:
  depth_topic: /camera/camera/depth/image_rect_raw

# orbbec/OrbbecSDK_ROS2 a7ccc5c4: gemini_330_series.launch.py, ob_camera_node.cpp
orbbec:
  depth_topic: /camera/depth/image_raw

# microsoft/Azure_Kinect_ROS_Driver, humble: k4a_ros_device.cpp, k4a_calibration_transform_data.h
azure_kinect:
  depth_topic: /depth/image_raw

# stereolabs/zed-ros2-wrapper 33dfefa: zed_camera.launch.py, zed_camera_component_{main,video_depth}.cpp
zed:
  depth_topic: /zed/zed_node/depth/depth_registered

# luxonis/depthai-ros, humble: camera.launch.py, stereo.cpp, img_pub.cpp, base_node.cpp
oak_d:
  depth_topic: /oak/stereo/image_raw

# gazebosim/ros_gz a4d00a9: rgbd_camera_bridge.launch.py; gz-sensors 9ba02f2: RgbdCameraSensor.cc
# If the model's frame is a body frame, pass optical_frame as well.
gazebo:
  depth_topic: /rgbd_camera/depth_image
  parameters: {use_sim_time: true}
