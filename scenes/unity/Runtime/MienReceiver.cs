using System.Collections.Generic;
using System.Net.Sockets;
using UnityEngine;
using UnityEngine.Events;

namespace Mien
{
    /// <summary>Hears `mien mirror --osc mien`, keeps the newest state of each face, and raises events.</summary>
    [AddComponentMenu("Mien/Mien Receiver"), DefaultExecutionOrder(-100)]
    public sealed class MienReceiver : MonoBehaviour
    {
        [Tooltip("The UDP port. It is opened when the component is enabled.")]
        [Range(1, 65535)] public int port = 9400;
        [Tooltip("Also hear other computers. Anyone on the network can then move the face.")]
        public bool acceptRemote;
        [Tooltip("Seconds of silence after which every face goes to rest.")]
        [Range(0.1f, 10)] public float timeout = 1;

        public UnityEvent streamStarted = new UnityEvent(), streamStopped = new UnityEvent();
        [Header("With the face's id")]
        public UnityEvent<int> faceEntered = new UnityEvent<int>();
        public UnityEvent<int> faceLeft = new UnityEvent<int>();
        public UnityEvent<int> nodded = new UnityEvent<int>();
        public UnityEvent<int> shookHead = new UnityEvent<int>();
        [Header("With the face's id, the code and the name")]
        public UnityEvent<int, int, string> emotionChanged = new UnityEvent<int, int, string>();
        public UnityEvent<int, int, string> mouthChanged = new UnityEvent<int, int, string>();
        [Header("With the owner's id or -1, the code, the name and the side")]
        public UnityEvent<int, int, string, string> gestureChanged = new UnityEvent<int, int, string, string>();
        [Header("With the owner's id or -1, and the side")]
        public UnityEvent<int, string> waved = new UnityEvent<int, string>();

        readonly Room room = new Room();
        Listener listener;

        /// <summary>A face for each slot. With one person, it is the first.</summary>
        public IReadOnlyList<Face> Faces => room.Faces;
        /// <summary>Hands whose owner's face is not read. Those that are present come first.</summary>
        public IReadOnlyList<Hand> UnownedHands => room.UnownedHands;
        /// <summary>What Mien hears.</summary>
        public Voice Voice => room.Voice;
        /// <summary>Whether the port is open.</summary>
        public bool Listening => listener != null;
        /// <summary>Whether frames are arriving.</summary>
        public bool Live => room.Live;

        // Not in Awake, which does not run again when scripts are reloaded during play.
        public MienReceiver()
        {
            room.Started += () => streamStarted.Invoke();
            room.Stopped += () => streamStopped.Invoke();
            room.Nodded += id => nodded.Invoke(id);
            room.ShookHead += id => shookHead.Invoke(id);
            room.Audience.Entered += id => faceEntered.Invoke(id);
            room.Audience.Left += id => faceLeft.Invoke(id);
            room.Audience.EmotionChanged += (id, code, emotion) => emotionChanged.Invoke(id, code, emotion);
            room.Audience.MouthChanged += (id, code, mouth) => mouthChanged.Invoke(id, code, mouth);
            room.Audience.GestureChanged += (id, code, gesture, side) => gestureChanged.Invoke(id, code, gesture, side);
            room.Waved += (id, side) => waved.Invoke(id, side);
        }

        void OnEnable()
        {
            try
            {
                listener = new Listener(port, acceptRemote);
            }
            catch (SocketException error)
            {
                Debug.LogError($"Mien: cannot open UDP port {port}: {error.Message}", this);
            }
        }

        void OnDisable()
        {
            listener?.Dispose();
            listener = null;
        }

        void Update()
        {
            if (listener == null) return;
            double now = Time.unscaledTimeAsDouble;
            foreach (byte[] datagram in listener.Take()) room.Read(datagram, now);
            room.Expire(now, timeout);
        }
    }
}
