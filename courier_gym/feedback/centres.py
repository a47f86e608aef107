"""The two learners that keep centres: nearest class mean, and k-means."""

import numpy as np

from courier_gym.arrays import Array
from courier_gym.feedback.lane import NONE, Lane, Moment
from courier_gym.scenarios.points import Dataset


def from_labels(data: Dataset) -> Lane:
    points, labels = data.train
    means, seen = np.full((len(data.class_names), 2), np.nan), np.full(len(points), NONE)
    moments = [Moment("It will be told each point's class.", means, seen.copy())]
    for index, label in enumerate(labels):
        seen[index] = label
        means, name = _means(points, seen, means), data.class_names[label]
        said = f"Point {index + 1} is labelled {name}."
        arithmetic = f"{name} mean = ({means[label, 0]:.1f}, {means[label, 1]:.1f})"
        moments.append(Moment(said, means, seen.copy(), index, arithmetic))
    return Lane(moments, _nearest(data.test.features, means), data.test.labels, used=len(points))


def from_nothing(data: Dataset) -> Lane:
    points, labels = data.train
    count = len(data.class_names)
    centroids, clusters = points[:count].astype(np.float64), np.full(len(points), NONE)
    moments = [Moment(f"The centroids start on the first {count} points.", centroids, clusters.copy())]
    while True:
        before = clusters.copy()
        for index, cluster in enumerate(_nearest(points, centroids)):
            verb = "stays with" if clusters[index] == cluster else "joins"
            clusters[index] = cluster
            said = f"Point {index + 1} {verb} centroid {cluster_name(cluster)}."
            distances = np.hypot(*(centroids - points[index]).T)
            arithmetic = "distances: " + ", ".join(
                f"{cluster_name(k)} {far:.1f}" for k, far in enumerate(distances)
            )
            moments.append(Moment(said, centroids, clusters.copy(), index, arithmetic))
        if np.array_equal(clusters, before):
            break
        centroids = _means(points, clusters, centroids)
        moments.append(Moment("Each centroid moves to the mean of its points.", centroids, clusters.copy()))
    names = np.array([np.bincount(labels[clusters == k], minlength=count).argmax() for k in range(count)])
    named = ", ".join(f"{cluster_name(k)} = {data.class_names[name]}" for k, name in enumerate(names))
    moments[-1] = moments[-1]._replace(
        said="A pass changed nothing. Each cluster gets its majority's name.", arithmetic=named
    )
    return Lane(
        moments, names[_nearest(data.test.features, centroids)], data.test.labels, used=0, names=names
    )


def cluster_name(cluster: int) -> str:
    return chr(ord("A") + cluster)


def _nearest(points: Array, centres: Array) -> Array:
    nearest: Array = np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)
    return nearest


def _means(points: Array, groups: Array, before: Array) -> Array:
    """An empty group's centre stays where it was."""
    return np.array(
        [points[groups == k].mean(axis=0) if k in groups else old for k, old in enumerate(before)]
    )
