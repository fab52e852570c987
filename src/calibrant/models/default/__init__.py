"""The default model of a number: a Gaussian process, boosted trees and a linear model, mixed."""
