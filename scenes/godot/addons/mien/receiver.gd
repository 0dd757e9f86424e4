class_name MienReceiver
extends Node
## Hears `mien mirror --osc mien`, keeps the newest state of each face, and signals what happens.

## Frames arrive, for the first time or after a silence.
signal stream_started
## No frame has come for [member timeout] seconds. Every face is at rest by now.
signal stream_stopped
signal face_entered(id: int)
signal face_left(id: int)
## A face starts as neutral (7), and goes back to neutral before it leaves.
signal emotion_changed(id: int, code: int, emotion: String)
signal mouth_changed(id: int, code: int, mouth: String)
signal nodded(id: int)
signal shook_head(id: int)
## A hand starts with the gesture "none" (1), and goes back to that when it is lost. The id is its
## owner's, or -1, and the side is "left" or "right".
signal gesture_changed(id: int, code: int, gesture: String, side: String)
signal waved(id: int, side: String)

const SLOTS := 8

const Audience := preload("audience.gd")
const Osc := preload("osc.gd")
const _BUFFER_BYTES := 1 << 20
## A flood must not hold up the game. This is several seconds of one face.
const _MOST_PACKETS_A_FRAME := 512

## The UDP port. It is opened when the node enters the tree.
@export_range(1, 65535) var port := 9400
## Also hear other computers. Anyone on the network can then move the face.
@export var accept_remote := false
## Seconds of silence after which every face goes to rest.
@export_range(0.1, 10.0, 0.1, "suffix:s") var timeout := 1.0

## A face for each slot. With one person, it is the first.
var faces: Array[MienFace] = []
## Hands whose owner's face is not read. Those that are `present` come first.
var unowned_hands: Array[MienHand] = []
## What Mien hears.
var voice := MienVoice.new()
## Whether the port is open.
var listening := false
## Whether frames are arriving.
var live := false

var _peer: PacketPeer
var _audience := Audience.new()
var _osc := Osc.new()
var _heard := 0.0


func _init() -> void:
	# Packets would pile up during a pause.
	process_mode = Node.PROCESS_MODE_ALWAYS
	for slot in SLOTS:
		faces.append(MienFace.new())
		unowned_hands.append(MienHand.new())
	_audience.entered.connect(face_entered.emit)
	_audience.left.connect(face_left.emit)
	_audience.emotion_changed.connect(emotion_changed.emit)
	_audience.mouth_changed.connect(mouth_changed.emit)
	_audience.gesture_changed.connect(gesture_changed.emit)


func _enter_tree() -> void:
	var socket := PacketPeerUDP.new()
	listening = socket.bind(port, "*" if accept_remote else "127.0.0.1", _BUFFER_BYTES) == OK
	_peer = socket
	if not listening:
		push_error("Mien: cannot open UDP port %d. Is another program using it?" % port)


func _exit_tree() -> void:
	# The socket closes with its last reference.
	_peer = null
	listening = false


func _process(_delta: float) -> void:
	_poll(Time.get_ticks_msec() / 1000.0)


func _poll(now: float) -> void:
	for packet in _MOST_PACKETS_A_FRAME:
		# A signal's handler may have taken this node out of the tree.
		if _peer == null or _peer.get_available_packet_count() <= 0:
			break
		for message in _osc.parse(_peer.get_packet()):
			_take(message[0], message[1], message[2], now)
	_audience.expire(now)
	if live and now - _heard >= timeout:
		live = false
		for slot in SLOTS:
			faces[slot].rest()
			unowned_hands[slot].rest()
		voice.rest()
		_audience.expire(INF)
		stream_stopped.emit()


func _take(address: String, tags: String, values: Array, now: float) -> void:
	# The heartbeat goes on while a camera is stuck, and the face must not stay frozen.
	if not address.begins_with("/mien/") or address == "/mien/heartbeat":
		return
	_heard = now
	if not live:
		live = true
		stream_started.emit()
	var parts := address.split("/", true, 5)
	if parts.size() == 3:
		_take_event(parts[2] + "," + tags, values, now)
	elif parts[2] == "voice":
		voice.take(parts[3], "/".join(parts.slice(4)), tags, values)
	elif parts.size() > 4 and parts[3].length() == 1:
		var slot := parts[3].unicode_at(0) - "0".unicode_at(0)
		var item := parts[5] if parts.size() > 5 else ""
		match parts[2] if slot >= 0 and slot < SLOTS else "":
			"face":
				faces[slot].take(parts[4], item, tags, values)
				_heal(faces[slot], parts[4], item, now)
			"hand":
				unowned_hands[slot].take(parts[4], tags, values)


func _take_event(kind: String, values: Array, now: float) -> void:
	match kind:
		"enter,i":
			_audience.see(values[0], now, true)
		"leave,i":
			_audience.dismiss(values[0])
		"emotion,iisf":
			_audience.see(values[0], now, true)
			_audience.note_emotion(values[0], values[1], values[2])
		"mouth,iis":
			_audience.see(values[0], now, true)
			_audience.note_mouth(values[0], values[1], values[2])
		"nod,i":
			nodded.emit(values[0])
		"shake,i":
			shook_head.emit(values[0])
		"gesture,iiss":
			_audience.see(values[0], now, true)
			_audience.note_gesture(values[0], values[1], values[2], values[3])
		"wave,is":
			waved.emit(values[0], values[1])


func _heal(face: MienFace, field: String, item: String, now: float) -> void:
	match field:
		"id":
			_audience.see(face.id, now, false)
		"name":
			_audience.note_emotion(face.id, face.code, face.emotion)
		"mouthName":
			_audience.note_mouth(face.id, face.mouth_code, face.mouth)
		"hand" when face.id >= 0 and item in ["left/gestureName", "right/gestureName"]:
			var hand: MienHand = face.hands[item.get_base_dir()]
			_audience.note_gesture(face.id, hand.code, hand.gesture, item.get_base_dir())
