from workbench.training.online.recursion import Recursion


class Auto(Recursion): ...
