# Where the people are in the real room clips: per person, [frame, column, row] of a pixel on the
# trunk, with straight lines between the frames listed. These marks are model-labelled.
pcl_five_people:
  people: [[[0, 85, 200]], [[0, 195, 190]], [[0, 340, 190]], [[0, 425, 190]], [[0, 530, 190]]]
realsense_two_people_sofa:
  people: [[[0, 265, 310]], [[0, 452, 235]]]
snu_walkers_one:
  people: [[[0, 160, 290], [1, 190, 290], [2, 470, 200], [3, 380, 210], [4, 220, 220], [5, 340, 230]]]
snu_walkers_two:
  people: [[[0, 290, 190], [1, 190, 170]], [[0, 520, 200], [1, 590, 180]]]
ur_fall_01:
  people:
    - [[0, 437, 160], [8, 440, 160], [12, 430, 160], [16, 412, 155], [20, 400, 155], [24, 385, 150],
       [28, 365, 160], [30, 350, 190], [32, 330, 220]]
