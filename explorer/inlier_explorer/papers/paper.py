"""Tables S1 and S2 of Lu et al., "Robust and Scalable Gaussian Process Regression and Its
Applications" (CVPR 2023, supplement). These are the authors' numbers; nothing here is ours."""

from collections.abc import Mapping, Sequence

# Measure -> method -> (mean, standard deviation) for each column.
Published = Mapping[str, Mapping[str, Sequence[tuple[float, float]]]]

# Mixture Gaussian, independent Gaussian, structured #1, structured #2.
TABLE_S1: Published = {
    "mae": {
        "gaussian": ((0.467, 0.122), (0.971, 0.082), (1.099, 0.403), (1.140, 0.059)),
        "student-t": ((0.278, 0.619), (0.248, 0.487), (0.176, 0.445), (0.479, 0.647)),
        "laplace": ((0.082, 0.048), (0.314, 0.167), (0.164, 0.170), (0.392, 0.167)),
        "two-gaussians": ((0.068, 0.057), (0.918, 0.323), (0.098, 0.080), (1.172, 0.072)),
        "mixture": ((0.027, 0.022), (0.026, 0.009), (0.023, 0.006), (0.021, 0.005)),
    },
    "kl": {
        "gaussian": ((7.683, 4.695), (2.403, 0.172), (457.143, 416.136), (3.356, 0.316)),
        "student-t": ((6.839, 50.594), (0.512, 0.184), (28.174, 78.706), (0.543, 0.216)),
        "laplace": ((3.827, 4.145), (1.674, 0.214), (304.562, 314.627), (2.114, 0.564)),
        "two-gaussians": ((6.420, 1.232), (2.334, 0.656), (5.458, 1.546), (3.245, 0.335)),
        "mixture": ((0.068, 0.141), (0.027, 0.020), (0.022, 0.022), (0.018, 0.006)),
    },
}

# 10%, 50% and 80% outliers.
TABLE_S2: Published = {
    "mae": {
        "gaussian": ((0.189, 0.210), (0.583, 0.089), (0.757, 0.113)),
        "student-t": ((0.036, 0.080), (0.092, 0.799), (0.773, 0.101)),
        "laplace": ((0.031, 0.009), (0.426, 0.019), (0.350, 0.043)),
        "two-gaussians": ((0.043, 0.057), (0.064, 0.010), (0.774, 0.086)),
        "mixture": ((0.012, 0.008), (0.026, 0.007), (0.032, 0.012)),
    },
    "kl": {
        "gaussian": ((1.396, 0.750), (2.347, 0.204), (3.867, 0.273)),
        "student-t": ((0.741, 0.354), (1.508, 1.159), (4.077, 0.443)),
        "laplace": ((6.770, 15.891), (1.730, 0.200), (3.945, 0.852)),
        "two-gaussians": ((2.030, 1.308), (7.227, 2.286), (4.057, 0.306)),
        "mixture": ((0.001, 0.138), (0.231, 0.169), (0.753, 0.700)),
    },
}

ENOUGH_INDUCING = 15  # past this count, Figure S1 is said to match the exact GP
SVI_CASES = ((1667, 0.4), (3334, 0.7))  # Figure S3: points and outlier ratio
