using System;
using System.Collections.Generic;
using System.Linq;

namespace Mien
{
    /// <summary>Mien's datagrams in, faces and events out. Times are seconds on any steady clock.</summary>
    public sealed class Room
    {
        public const int Slots = 8;

        double heard;

        public IReadOnlyList<Face> Faces { get; } = Enumerable.Range(0, Slots).Select(slot => new Face()).ToArray();
        public Audience Audience { get; } = new Audience();
        public bool Live { get; private set; }

        public event Action Started, Stopped;
        public event Action<int> Nodded, ShookHead;

        public void Read(byte[] datagram, double now)
        {
            foreach (Message message in Osc.Parse(datagram)) Take(message, now);
        }

        /// <summary>Let go of those who are no longer seen, and of everyone after a silence.</summary>
        public void Expire(double now, double timeout)
        {
            Audience.Expire(now);
            if (!Live || now - heard < timeout) return;
            Live = false;
            foreach (Face face in Faces) face.Rest();
            Audience.Expire(double.PositiveInfinity);
            Stopped?.Invoke();
        }

        void Take(Message message, double now)
        {
            string[] parts = message.Address.Split('/');
            // The heartbeat goes on while a camera is stuck, and the face must not stay frozen.
            if (parts.Length < 3 || parts[0] != "" || parts[1] != "mien" || parts[2] == "heartbeat") return;
            heard = now;
            if (!Live)
            {
                Live = true;
                Started?.Invoke();
            }
            if (parts.Length == 3) TakeEvent(parts[2], message, now);
            else if (parts.Length > 4 && parts[2] == "face" && parts[3].Length == 1)
            {
                int slot = parts[3][0] - '0';
                if (slot < 0 || slot >= Slots) return;
                Faces[slot].Take(parts[4], parts.Length > 5 ? parts[5] : "", message);
                Heal(Faces[slot], parts[4], now);
            }
        }

        void TakeEvent(string kind, Message m, double now)
        {
            switch (kind + "," + m.Tags)
            {
                case "enter,i": Audience.See(m.Int(0), now, true); break;
                case "leave,i": Audience.Dismiss(m.Int(0)); break;
                case "emotion,iisf":
                    Audience.See(m.Int(0), now, true);
                    Audience.NoteEmotion(m.Int(0), m.Int(1), m.Text(2));
                    break;
                case "mouth,iis":
                    Audience.See(m.Int(0), now, true);
                    Audience.NoteMouth(m.Int(0), m.Int(1), m.Text(2));
                    break;
                case "nod,i": Nodded?.Invoke(m.Int(0)); break;
                case "shake,i": ShookHead?.Invoke(m.Int(0)); break;
            }
        }

        void Heal(Face face, string field, double now)
        {
            if (field == "id") Audience.See(face.Id, now, false);
            else if (field == "name") Audience.NoteEmotion(face.Id, face.Code, face.Emotion);
            else if (field == "mouthName") Audience.NoteMouth(face.Id, face.MouthCode, face.Mouth);
        }
    }
}
