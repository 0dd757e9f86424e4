class_name MienLauncher
extends Node
## Starts Mien with the game and stops it again. If the game crashes, Mien stops by itself.

## Mien has ended without being told to. The status is 0 at the end of a video, and -1 or more
## than 0 for a failure.
signal exited(status: int)

const Installed := preload("installed.gd")
## Seconds. It is long enough to hear a Mien that is already sending.
const _LISTEN_FIRST := 0.5

@export var receiver: MienReceiver
## Start Mien with the scene, unless one is sending to the receiver already.
@export var autostart := true
## The path of `mien`. If this is empty: the one that exported this add-on, or else the PATH's.
@export_global_file var program := ""
## Follow hands and arms too.
@export var hands := false
## Listen to a microphone, so that the lips follow the voice.
@export var microphone := false
## Its name. If this is empty, the system's choice.
@export var microphone_name := ""
## Whose build the arms are solved for: "walter", "maxine", or the path of a VRM or glTF file. If
## this is empty, an average adult's.
@export var figure := ""
## More for `mien mirror`, one argument an item and with no quotes, such as a source.
@export var arguments: PackedStringArray = []
## Seconds that a stopped Mien has to finish its files, after which it is killed.
@export var patience := 60.0

var _pid := -1
var _start_at := INF
var _stop_file := ""


func _init() -> void:
	process_mode = Node.PROCESS_MODE_ALWAYS


func _enter_tree() -> void:
	_start_at = Time.get_ticks_msec() + 1000 * _LISTEN_FIRST if autostart else INF
	if not receiver:
		push_warning("Mien: %s needs a receiver." % name)
		_start_at = INF


func _exit_tree() -> void:
	stop()


func _process(_delta: float) -> void:
	if Time.get_ticks_msec() >= _start_at and receiver.listening and not receiver.live:
		start()
	elif is_running() and not OS.is_process_running(_pid):
		var status := OS.get_process_exit_code(_pid)
		_pid = -1
		_report(status)


func is_running() -> bool:
	return _pid > 0


## Start Mien, unless this node has one running.
func start() -> void:
	_start_at = INF
	if is_running():
		return
	var parent: PackedStringArray = ["--parent", str(OS.get_process_id())]
	var unique := "mien-%d-%d.stop" % [OS.get_process_id(), Time.get_ticks_usec()]
	_stop_file = OS.get_user_data_dir().path_join(unique)
	OS.set_environment("MIEN_STOP_FILE", _stop_file)
	_pid = OS.create_process(_program(), _arguments() + parent)
	OS.unset_environment("MIEN_STOP_FILE")
	if _pid < 0:
		_report(-1)


## Ask Mien to finish its files and end. This does not wait for it.
func stop() -> void:
	_start_at = INF
	if is_running():
		# OS.kill would leave it no time, and Windows has no gentler signal.
		FileAccess.open(_stop_file, FileAccess.WRITE)
		# The tree's timer and a static function both outlive this node.
		var tree := Engine.get_main_loop() as SceneTree
		var timer := tree.create_timer(patience, true, false, true)
		timer.timeout.connect(MienLauncher._kill_if_hung.bind(_pid, _stop_file))
	_pid = -1


static func _kill_if_hung(pid: int, stop_file: String) -> void:
	if OS.is_process_running(pid):
		OS.kill(pid)
	if FileAccess.file_exists(stop_file):
		DirAccess.remove_absolute(stop_file)


func _program() -> String:
	if program:
		return program
	return Installed.PROGRAM if FileAccess.file_exists(Installed.PROGRAM) else "mien"


func _arguments() -> PackedStringArray:
	var destination := "mien@127.0.0.1:%d" % receiver.port
	if figure:
		destination += ",figure=" + ProjectSettings.globalize_path(figure)
	var own: PackedStringArray = ["mirror", "--headless", "--osc", destination]
	if hands:
		own.append("--hands")
	# Last, or it would take a source among the arguments for its name.
	var listen: PackedStringArray = []
	if microphone:
		listen.append("--microphone=" + microphone_name if microphone_name else "--microphone")
	return own + arguments + listen


func _report(status: int) -> void:
	if status != 0:
		var command := "%s %s" % [_program(), " ".join(_arguments())]
		push_warning("Mien failed with status %d. To see why, run: %s" % [status, command])
	exited.emit(status)
