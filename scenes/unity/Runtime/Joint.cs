using UnityEngine;

namespace Mien
{
    /// <summary>A bone that turns about the character's axes, however its own axes lie.</summary>
    sealed class Joint
    {
        readonly Transform bone;
        readonly Quaternion rest, axes;

        public Joint(Transform bone, Transform character)
        {
            this.bone = bone;
            rest = bone.localRotation;
            axes = Quaternion.Inverse(character.rotation) * bone.rotation;
        }

        public void Turn(Quaternion turn)
        {
            if (bone) bone.localRotation = rest * Quaternion.Inverse(axes) * turn * axes;
        }
    }
}
