"""A stand-in for ros2_control's manager, a controller's services and a UR's status topics."""

from support.messages import load


class Manager:
    """On a rig's node, with Jazzy's names, types and QoS. Set the attributes to cause faults."""

    def __init__(self, rig, controller):
        load("controller_manager_msgs")
        from action_msgs.msg import GoalStatusArray
        from controller_manager_msgs.srv import ListControllers
        from rcl_interfaces.srv import GetParameters

        from airhockey_policy.ros import wire

        space, _, self._name = controller.rpartition("/")
        self.state = "active"
        self.parameters = {"update_rate": 500, "enforce_command_limits": True}
        self.controller = {"joints": rig.names, "update_rate": 0, "open_loop_control": False}
        self.controller["interpolate_from_desired_state"] = True
        node, manager = rig.node, f"{space}/controller_manager"
        node.create_service(ListControllers, f"{manager}/list_controllers", self._list)
        for name, values in ((manager, self.parameters), (controller, self.controller)):
            node.create_service(GetParameters, f"{name}/get_parameters", _reader(values))
        status = f"{controller}/follow_joint_trajectory/_action/status"
        self._goals = node.create_publisher(GoalStatusArray, status, wire.LATCHED)

    def report_goal(self, status):
        from action_msgs.msg import GoalStatus, GoalStatusArray

        goal = GoalStatus(status=getattr(GoalStatus, f"STATUS_{status}"))
        self._goals.publish(GoalStatusArray(status_list=[goal]))

    def _list(self, _, reply):
        from controller_manager_msgs.msg import ControllerState

        states = {"joint_state_broadcaster": "active", self._name: self.state}
        reply.controller = [ControllerState(name=n, state=state) for n, state in states.items()]
        return reply


def _reader(values):
    """Its nodes allow undeclared parameters, and answer that those are not set."""
    from rclpy.parameter import Parameter

    def read(request, reply):
        asked = (Parameter(name, value=values.get(name)) for name in request.names)
        reply.values = [parameter.get_parameter_value() for parameter in asked]
        return reply

    return read


class UniversalRobot:
    """`percent` is the speed scaling, which it publishes all the time."""

    def __init__(self, rig, description):
        from std_msgs.msg import Bool, Float64, String

        from airhockey_policy.ros import wire

        self.percent, publisher = 100.0, rig.node.create_publisher
        publisher(String, "/robot_description", wire.LATCHED).publish(String(data=description))
        scaling = publisher(Float64, "/speed_scaling_state_broadcaster/speed_scaling", 1)
        program = publisher(Bool, "/io_and_status_controller/robot_program_running", wire.LATCHED)
        rig.node.create_timer(0.01, lambda: scaling.publish(Float64(data=self.percent)))
        self.run_program = lambda running: program.publish(Bool(data=running))
        self.run_program(True)
