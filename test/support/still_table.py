"""A game without physics."""

from airhockey_policy import Controller


class StillTable:
    """The arm is where it was told to be, and the puck is where the test says."""

    def __init__(self, attacker, play="game", setup=None, **options):
        self.controller = Controller("k0_keeper", setup, play, attacker, True, **options)
        self.joints, self.velocities = self.controller.home, 0 * self.controller.home
        self.controller.reset(self.joints)
        self.play([None] * 20)

    def play(self, pucks):
        activities, self.targets, self.strikes = [], [], []
        for puck in pucks:
            self.joints, self.velocities, _ = self.controller.step(
                puck, self.joints, self.velocities
            )
            activities.append(self.controller.activity)
            self.targets.append(self.controller.target)
            self.strikes.append(self.controller.is_striking)
        return activities
