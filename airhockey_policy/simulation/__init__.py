"""The MuJoCo simulator and its Gymnasium environments."""
