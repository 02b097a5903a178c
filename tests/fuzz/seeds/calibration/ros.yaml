image_width: 1280
image_height: 720
camera_matrix: {data: [700, 0, 640, 0, 700, 360, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}
rectification_matrix: {data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {data: [700, 0, 640, 0, 0, 700, 360, 0, 0, 0, 1, 0]}
image_width: 1280
image_height: 720
camera_matrix: {data: [700, 0, 640, 0, 700, 360, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {data: [0.1, 0, 0, 0, 0]}
rectification_matrix: {data: [1, 0, 0, 0, 1, 0, 0, 0, 1]}
projection_matrix: {data: [700, 0, 640, -84, 0, 700, 360, 0, 0, 0, 1, 0]}
